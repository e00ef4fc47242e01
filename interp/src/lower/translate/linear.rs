//! Vectors and matrices. Sums run from the first term to the last, and nothing is fused.

use spirv::Op;
use spvray_module::{Form, Result, Scalar};

use super::Translator;
use super::num::Num;
use super::values::As;

/// Columns of numbers.
pub type Matrix<'a> = Vec<Vec<Num<'a>>>;

/// The vectors must not be empty.
pub fn dot<'a>(a: &[Num<'a>], b: &[Num<'a>]) -> Num<'a> {
    a.iter().zip(b).skip(1).fold(a[0] * b[0], |sum, (&a, &b)| sum + a * b)
}

pub fn transpose<'a>(matrix: &Matrix<'a>) -> Matrix<'a> {
    (0..matrix[0].len()).map(|row| matrix.iter().map(|column| column[row]).collect()).collect()
}

/// The determinant of what is left without one column and one row, with its sign.
pub fn cofactor<'a>(matrix: &Matrix<'a>, column: usize, row: usize) -> Num<'a> {
    let mut minor = matrix.clone();
    minor.remove(column);
    minor.iter_mut().for_each(|column| _ = column.remove(row));
    if (column + row).is_multiple_of(2) { determinant(&minor) } else { -determinant(&minor) }
}

pub fn determinant<'a>(matrix: &Matrix<'a>) -> Num<'a> {
    match matrix.len() {
        1 => matrix[0][0],
        size => dot(&matrix[0], &(0..size).map(|row| cofactor(matrix, 0, row)).collect::<Vec<_>>()),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn linear_algebra(&mut self) -> Result<bool> {
        let nums = match self.it.op {
            Op::Transpose => transpose(&self.matrix(0)?).concat(),
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => product(self.matrix(0)?, self.matrix(1)?, self)?,
            Op::VectorTimesMatrix | Op::Dot => product(transpose(&self.matrix(0)?), self.matrix(1)?, self)?,
            Op::OuterProduct => product(self.matrix(0)?, transpose(&self.matrix(1)?), self)?,
            Op::SDot | Op::UDot | Op::SUDot => vec![self.integer_dot()?],
            Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => vec![self.saturating_dot()?],
            _ => return Ok(false),
        };
        self.define_nums(&nums).map(|()| true)
    }

    /// A matrix operand, or a vector as a matrix of one column.
    pub(super) fn matrix(&mut self, position: usize) -> Result<Matrix<'a>> {
        let (shape, nums) = (self.data(position)?.shape, self.nums(position, As::Float)?);
        let rows = match shape.part(0).map(|(_, column)| &column.form) {
            Some(&Form::Sequence { length: Some(rows), .. }) => rows as usize,
            _ => nums.len(),
        };
        Ok(nums.chunks(rows).map(<[_]>::to_vec).collect())
    }

    fn integer_dot(&mut self) -> Result<Num<'a>> {
        let op = self.it.op;
        let mut operand = |position, signed| -> Result<Vec<Num<'a>>> {
            let nums = match self.nums(position, if signed { As::Signed } else { As::Unsigned })?[..] {
                [packed] => (0..4).map(|byte| packed << (24 - 8 * byte) >> 24).collect(),
                ref nums => nums.to_vec(),
            };
            Ok(nums.into_iter().map(|num| num.to(Scalar::Int(64))).collect())
        };
        let left = operand(0, !matches!(op, Op::UDot | Op::UDotAccSat))?;
        Ok(dot(&left, &operand(1, matches!(op, Op::SDot | Op::SDotAccSat))?))
    }

    fn saturating_dot(&mut self) -> Result<Num<'a>> {
        let (signed, spare) = (self.it.op != Op::UDotAccSat, 64 - self.result_component()?.bits());
        let start = self.num(2, if signed { As::Signed } else { As::Unsigned })?.to(Scalar::Int(64)).signed(signed);
        let dot = self.integer_dot()?.signed(signed);
        let sum = start + dot;
        let greatest = sum.with_bits(u64::MAX >> (spare + u32::from(signed)));
        Ok(match signed {
            true => {
                let wrapped = ((start ^ sum) & (dot ^ sum)).is_negative();
                wrapped.pick(start.is_negative().pick(!greatest, greatest), sum.min(greatest).max(!greatest))
            }
            false => sum.below(start).pick(greatest, sum.min(greatest)),
        })
    }
}

fn product<'a>(left: Matrix<'a>, right: Matrix<'a>, translator: &Translator) -> Result<Vec<Num<'a>>> {
    if left.len() != right[0].len() {
        return Err(translator.it.invalid("the operands' dimensions do not agree"));
    }
    let rows = transpose(&left);
    Ok(right.iter().flat_map(|column| rows.iter().map(|row| dot(row, column))).collect())
}
