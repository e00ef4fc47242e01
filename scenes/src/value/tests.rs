use std::sync::Arc;

use spvray_module::{Form, Member, Packing, Scalar, Sequence, Shape};

use super::*;

fn vector(scalar: Scalar, length: u32, stride: u32) -> Arc<Shape> {
    Shape::sequence(Sequence::Vector, Shape::scalar(scalar, Packing::Explicit), Some(length), stride).unwrap()
}

/// `{ int8_t tag; layout(row_major) mat2 turn; uvec2 next; vec3 points[]; }` under std430.
fn block() -> Shape {
    let float = Scalar::Float(32);
    let members = [
        ("tag", 0, Shape::scalar(Scalar::Int(8), Packing::Explicit)),
        ("turn", 8, Shape::sequence(Sequence::Matrix, vector(float, 2, 8), Some(2), 4).unwrap()),
        ("next", 24, vector(Scalar::Uint(32), 2, 4)),
        ("points", 32, Shape::sequence(Sequence::Array, vector(float, 3, 4), None, 16).unwrap()),
    ];
    let members = members.map(|(name, offset, shape)| Member { name: name.into(), offset, shape }).into();
    Shape { size: 32, form: Form::Struct { name: "Block".into(), members } }
}

fn members<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Members(members.map(|(name, value)| (name.into(), value)).into())
}

#[test]
fn bytes_follow_offsets_and_strides_and_read_back() {
    let (turn, points) = (Value::from([[1.0, 2.0], [3.0, 4.0]]), Value::from([[5.0, 6.0, 7.0]]));
    let value =
        |next| members([("tag", (-2).into()), ("turn", turn.clone()), ("next", next), ("points", points.clone())]);
    let layout = Layout::new(&block(), &value(Value::Address(0x9_0000_0008)), 48).unwrap();

    let bits = f32::to_bits;
    let words = [0xfe, 0, bits(1.0), bits(3.0), bits(2.0), bits(4.0), 8, 9, bits(5.0), bits(6.0), bits(7.0), 0];
    assert_eq!(layout.data.bytes, words.map(u32::to_le_bytes).as_flattened());
    assert_eq!(layout.data.addresses, [24]);
    assert_eq!(read(&block(), &layout.data.bytes), Some(value([8, 9].into())));
    assert_eq!(read(&block(), &layout.data.bytes[..31]), None);
}

#[test]
fn flat_spliced_and_sparse_lists_mean_the_same() {
    let bytes = |points| Layout::new(&block(), &members([("points", points)]), 64).unwrap().data.bytes;
    let nested = bytes([[0, 0, 0], [1, 2, 3]].into());
    assert_eq!(bytes([0, 0, 0, 1, 2, 3].into()), nested);
    assert_eq!(bytes(members([("1", Value::List(vec![[1, 2].into(), 3.into()]))])), nested);
}

#[test]
fn misfits_name_the_part_and_the_cause() {
    let refusal = |name, value| Layout::new(&block(), &members([(name, value)]), 64).unwrap_err().to_string();
    assert_eq!(refusal("tag", 128.into()), "tag: 128 does not fit in int8_t");
    assert_eq!(refusal("tag", Value::Address(1)), "tag: expected int8_t, found an address");
    assert_eq!(refusal("pionts", 0.into()), "pionts: unknown member `pionts`; did you mean `points`?");
    assert_eq!(refusal("turn", [[1, 2]].into()), "turn: mat2 takes 2 items, not 1");
    assert_eq!(refusal("points", [[1, 2]].into()), "points[0]: vec3 takes 3 numbers, not 2");
    assert_eq!(refusal("points", [[0.0, 1e39, 0.0]].into()), "points[0][1]: 1e39 does not fit in float");
    assert!(refusal("points", [1, 2, 3, 4].into()).contains("3 numbers for each element, but 4"));
    assert!(refusal("points", [0; 9].into()).contains("64 bytes"));
    assert!(refusal("points", Value::generated(usize::MAX, |_| [0; 3].into())).contains("limit"));
}
