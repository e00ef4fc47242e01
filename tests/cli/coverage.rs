//! `spvray test --coverage`.

use crate::Folder;

const SHADER: &str = "#version 460
layout(local_size_x = 10) in;
layout(binding = 0) buffer Numbers { uint all[]; };
void main() {
    uint id = gl_LocalInvocationIndex;
    if (id < 3) {
        all[id] = 1;
    }
    if (id > 100) {
        all[id] = 2;
    }
}
";

fn job(workgroups: u32) -> String {
    format!(
        "version = 1
        shaders.count = '../shaders/count.comp'
        buffers.Numbers.length = 10
        steps = {{ dispatch = 'count', workgroups = {workgroups} }}"
    )
}

#[test]
fn lines_and_branches_are_summed_over_jobs() {
    let folder = Folder::new().with("shaders/count.comp", SHADER).with("a/one.toml", job(1)).with("b/two.toml", job(2));
    folder.run("test a b --coverage lcov.info").exits(0);
    let report = folder.text("lcov.info");
    assert_eq!(report.matches("SF:").count(), 1, "{report}");
    // Three workgroups of ten, of which three each take the first branch, and none the second.
    let lines = "SF:shaders/count.comp FNDA:30,main DA:5,30 DA:7,9 DA:10,0 end_of_record";
    let branches = "BRDA:6,0,0,9 BRDA:6,0,1,21 BRDA:9,0,0,0 BRDA:9,0,1,30 BRF:4 BRH:3";
    for expected in lines.split(' ').chain(branches.split(' ')) {
        assert!(report.lines().any(|line| line == expected), "no {expected} in:\n{report}");
    }
}
