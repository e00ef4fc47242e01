"""Errors, interruptions, and the results that are objects."""

import json
import signal
import sys
import threading

import pytest
from common import COMMAND, HEADING, SCENE, launch, raygen

import spvray

ENDLESS = "layout(binding = 0) buffer B { uint until; uint n; }; void main() { while (n != until) n += 2; }"


def test_a_mistake_is_reported_at_its_line_of_python():
    job, line = spvray.Job.from_file(SCENE).set("buffers.Params.value.son", 1), sys._getframe().f_lineno
    with pytest.raises(spvray.InputError, match="did you mean `sun`") as raised:
        job.run()
    assert f"test_runs.py:{line}" in str(raised.value)


def test_an_error_has_the_commands_words(tmp_path):
    (tmp_path / "job.toml").write_text("version = 1\nshaders.a = 'gone.rgen'")
    with pytest.raises(spvray.InputError) as raised:
        spvray.Job.from_file(tmp_path / "job.toml").run()
    ran = launch(COMMAND, "run", tmp_path / "job.toml")
    assert (ran.returncode, ran.stderr.strip()) == (2, str(raised.value))


def test_a_finding_fails_a_test_at_the_shaders_line(tmp_path):
    (tmp_path / "a.rgen").write_text(
        HEADING + "layout(binding = 0) buffer B { uint b; };\nvoid main() {\n    b = 1 / b;\n}"
    )
    (tmp_path / "job.toml").write_text(
        "version = 1\nshaders.a = 'a.rgen'\nbuffers.B = {}\nsteps = { dispatch = 'a', size = 1 }"
    )
    (tmp_path / "test_it.py").write_text("import spvray\ndef test(): spvray.Job.from_file('job.toml').run()")
    ran = launch(sys.executable, "-m", "pytest", cwd=tmp_path)
    assert ran.returncode == 1
    assert "a.rgen:7: FindingError" in ran.stdout

    [finding] = spvray.Job.from_file(tmp_path / "job.toml").session().run().findings
    assert (finding.kind, finding.line, finding.launch_ids) == ("division-by-zero", 7, [(0, 0, 0)])
    spvray.Job.from_file(tmp_path / "job.toml").options(allow=["division-by-zero"]).run()


def test_a_failed_expectation_is_an_assertion_error():
    with pytest.raises(AssertionError, match="`picture`"):
        spvray.Job.from_file(SCENE).set("buffers.Params.value.albedo", [0, 1, 0]).run()


@pytest.mark.parametrize("error", [KeyboardInterrupt, spvray.CancelledError])
def test_another_thread_runs_and_can_stop_an_endless_run(error):
    session = raygen(ENDLESS).set("buffers.B.value.until", 1).options(step_budget=2**62).session()

    def stop_once_running():
        try:
            while True:
                session.keys()
        except RuntimeError:
            signal.raise_signal(signal.SIGINT) if error is KeyboardInterrupt else session.cancel()

    threading.Timer(0.2, stop_once_running).start()
    with pytest.raises(error):
        session.run()
    session.set("B", {"until": 4, "n": 0})
    session.run().check()
    assert session.value("B.n") == 4


def test_progress_ends_at_the_total(capsys):
    told = []
    job = raygen("void main() {}", [100, 50])
    job.run(progress=lambda done, total: told.append((done, total)))
    assert told[-1] == (5000, 5000)
    job.run(progress=True)
    assert capsys.readouterr().err.endswith("100%\n")


def test_a_comparison_names_the_wrong_texel():
    job = spvray.Job.from_file(SCENE)
    picture = job.run()["picture"]
    job.compare({"picture": picture.tobytes()}).check()
    picture[3, 5, 0] ^= 0x80
    comparison = job.compare({"picture": picture})
    assert comparison.counts.verdicts["mismatch"] == 1
    assert comparison.resources[0].worst[0].launch_id == (5, 3, 0)
    assert json.loads(comparison.json)["passed"] is False
    assert "<script" not in comparison._repr_html_()
    with pytest.raises(spvray.ExpectationError):
        comparison.check()


def test_vary_finds_a_result_that_hangs_on_precision():
    code = "layout(binding = 0) buffer B { float x; float y; }; void main() { y = fract(1e6 * sin(x)); }"
    with pytest.raises(spvray.ExpectationError):
        raygen(code).set("buffers.B.value.x", 1).vary().check()


def test_small_tests_and_their_coverage():
    job = spvray.Job.from_file(SCENE).options(coverage=True)
    fresnel = job.call("shading.fresnel")
    first = fresnel.run(1, 1.5)
    assert first.returned == pytest.approx((0.5 / 2.5) ** 2)
    assert [case.returned for case in fresnel.run_each([(0, 1.5), (1, 1)])] == pytest.approx([1, 0])
    assert job.invoke("matte").given("attributes", [0, 1, 0]).run()["payload"] == pytest.approx([0.6, 0.3, 0.15])

    [shading] = [file for file in (first.coverage + first.coverage).files() if file.path.endswith("shading.glsl")]
    assert max(shading.lines.values()) == 2


def test_the_command_has_its_capture_layer(tmp_path):
    ran = launch(COMMAND, "capture", "--print-env", "--json", "--out", tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert any(path.stat().st_size > 100_000 for path in tmp_path.rglob("*spvray_layer*"))
