"""The service's warnings reach the command line."""

from tests.support.marks import on_sqlite


@on_sqlite
def test_apply_and_the_removal_of_a_secret_warn(serve, tmp_path):
    service = serve()
    service.call("PUT", "/secrets/TOKEN", {"value": "x"})
    job = "{name: report, script: x, at: 2020-01-01, secrets: [TOKEN, TOKN]}"
    (tmp_path / "jobs.yaml").write_text(f"jobs: [{job}]")
    for options in (["--check"], []):
        printed = service.cli("apply", "jobs.yaml", *options).stderr
        assert "report: There is no secret “TOKN”. Did you mean “TOKEN”?" in printed
        assert printed.count("no due time left") == 1
    removed = service.cli("secrets", "remove", "TOKEN")
    assert removed.returncode == 0
    assert "until it is set again: report" in removed.stderr
