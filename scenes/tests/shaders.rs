//! Shader files to modules.

#![cfg(feature = "glsl")]

use std::fs;

use spirv::Op;
use spvray_module::Module;
use spvray_scenes::{Result, ShaderOptions, load_module};

/// Writes the files and loads the first.
fn load(files: &[(&str, &str)], options: ShaderOptions) -> Result<Module> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    load_module(&folder.path().join(files[0].0), &options)
}

/// The file name, number and text of the line that has the first `op`.
fn line_of(module: &Module, op: Op) -> (String, u32, String) {
    let line = module.locate(module.instructions().find(|it| it.op == op).unwrap().index).source.unwrap();
    (line.file.rsplit(['/', '\\']).next().unwrap().into(), line.number, line.text.unwrap())
}

#[test]
fn lines_survive_defines_and_includes() {
    let main = "\u{feff}/* a\n b */ #version 460 // c\nlayout(binding = 0) buffer B { uint x; };\n\
                #include \"lib/a.glsl\"\n#include \"lib/a.glsl\"\n\nvoid main() {\nx = twice(x) - N;\n}";
    let a = "#ifndef A\n#define A\n#include \"b.glsl\"\n#endif";
    let b = "// b\nuint twice(uint v) {\nreturn v * 2;\n}";
    let options =
        ShaderOptions { defines: vec![("N".into(), "3".into())], entry: Some("go".into()), ..Default::default() };
    let module = load(&[("m.COMP.glsl", main), ("lib/a.glsl", a), ("lib/b.glsl", b)], options).unwrap();
    assert_eq!(line_of(&module, Op::ISub), ("m.COMP.glsl".into(), 8, "x = twice(x) - N;".into()));
    assert_eq!(line_of(&module, Op::IMul), ("b.glsl".into(), 3, "return v * 2;".into()));
    assert_eq!(module.entry_points()[0].name, "go");
}

#[test]
fn a_compile_error_has_its_file_and_line() {
    let files = [("m.rgen", "#version 460\n#include \"a.glsl\"\nvoid main() {}"), ("a.glsl", "\nint a = b;\n")];
    let error = load(&files, ShaderOptions::default()).unwrap_err();
    let place = error.place.unwrap();
    assert!(place.file.ends_with("a.glsl") && error.message.contains("undeclared"), "{}", error.message);
    assert_eq!((place.line, place.text.as_deref()), (Some(2), Some("int a = b;")));
}

#[test]
fn bad_sources_are_refused_with_the_cause() {
    for (name, text, cause) in [
        ("m.comp", "#version 460\n#include \"m.comp.h\"\n", "include itself"),
        ("m.comp", "#version 460\n#include \"gone.glsl\"\n", "gone.glsl"),
        ("m.comp", "#version 460\n", "entry point"),
        ("m.comp", "#version 460\n\0", "NUL"),
        ("m.glsl", "#version 460\nvoid main() {}", "stage is unknown"),
        ("m.wgsl", "", "unknown kind of shader"),
    ] {
        let cycle = ("m.comp.h", "#include \"m.comp.h\"\n#include \"m.comp.h\"\n");
        let error = load(&[(name, text), cycle], ShaderOptions::default()).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_type_that_glslang_cannot_describe_still_gets_lines() {
    let source = "#version 460\n#extension GL_EXT_ray_tracing : require\n\
                  #extension GL_EXT_shader_invocation_reorder : require\nlayout(binding = 0) buffer B { int x; };\n\
                  void main() { hitObjectEXT hit; hitObjectRecordEmptyEXT(hit);\nx = -x; }";
    let module = load(&[("m.rgen", source)], ShaderOptions::default()).unwrap();
    assert_eq!(line_of(&module, Op::SNegate), ("m.rgen".into(), 6, "x = -x; }".into()));
}
