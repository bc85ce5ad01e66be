import pytest

from jobs.errors import InvalidInputError, Problem
from jobs.formats.files import read_job_files, read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.messages import verbatim
from jobs.model import limits


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return save


def read(*paths, **options):
    return read_job_files(paths, ReadOptions(timezone="UTC", service_is_root=False, **options))


def errors(*paths):
    with pytest.raises(InvalidInputError) as raised:
        read(*paths)
    return [(each.file, each.line, each.message.code) for each in raised.value.problems]


def job_file(name):
    return f"jobs:\n  - name: {name}\n    script: x\n"


@pytest.mark.parametrize(
    ("name", "text", "user", "script"),
    [
        ("JOBS.YML", job_file("a"), None, "x"),
        ("stdin", "# Ours\n\n" + job_file("a"), None, "x"),
        ("pasted", '{"jobs": [{"name": "a", "script": "x"}]}', None, "x"),
        ("/etc/crontab", "@daily ada report", "ada", "report"),
        ("/etc/cron.d/app", "@daily ada report", "ada", "report"),
        ("/var/spool/cron/ada", "@daily report all", "ada", "report all"),
        ("mine", "@daily /opt/report all", None, "/opt/report all"),
        ("mine", "@daily echo a: b", None, "echo a: b"),
        ("mine", "@daily report all\n@daily ./tidy", None, "report all"),
        ("stdin", "@daily report all", None, "report all"),
        ("stdin", "@daily root report\n@daily ada /opt/tidy", "root", "report"),
        ("/app/../etc/crontab", "@daily ada report", "ada", "report"),
        ("/copy/etc/crontab", "@daily root cd / && report", "root", "cd / && report"),
        ("/app/etc/crontab", "0 3 * * * cd /srv && ./report", None, "cd /srv && ./report"),
        ("/app/cron.d/app", "0 3 * * * cd /srv && ./report", None, "cd /srv && ./report"),
        ("/app/cron.d/app", "@daily report --all", None, "report --all"),
        ("/app/cron.d/app", "@daily ada report", "ada", "report"),
        ("mine", "* * * * * * * root report", "root", "report"),
    ],
)
def test_the_format_follows_from_name_place_and_content(name, text, user, script):
    job = read_job_text(text, name=name, options=ReadOptions()).job_set.jobs[0]
    assert (job.user, job.script) == (user, script)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab", "@daily report all"),
        ("/app/etc/crontab", "@daily backup /srv"),
        ("/app/etc/crontab", "@daily report all"),
        ("stdin", "@daily nginx -s reload"),
        ("stdin", "@daily app /opt/app/report"),
        ("mine", "@daily root report\n@daily /the/user/was/forgotten"),
    ],
)
def test_asks_when_it_could_be_either_kind_of_crontab(name, text):
    with pytest.raises(InvalidInputError, match="--format system-crontab"):
        read_job_text(text, name=name, options=ReadOptions())


@pytest.mark.parametrize("text", ["", "\n", "# Nothing: yet\n"])
def test_an_empty_crontab_has_no_jobs(text):
    file = read_job_text(text, name="stdin", options=ReadOptions())
    assert file.to_data() == {"jobs": []}
    assert [warning.message.code for warning in file.warnings] == ["file_without_jobs"]


def test_the_source_is_the_resolved_path(save, tmp_path):
    (tmp_path / "link.yaml").symlink_to(save("real/jobs.yaml", job_file("a")))
    assert read("link.yaml")[0].source == str(tmp_path.resolve() / "real/jobs.yaml")


def test_a_folder_is_one_source_and_says_what_it_passed_over(save, tmp_path):
    save("cron.d/app", "\n@daily ada /opt/tidy\n")
    save("cron.d/web", "@daily ada /opt/tidy\n")
    save("cron.d/more.yaml", job_file("more") + "pools: {db: 1}\n")
    others = [".hidden.yaml", "app.bak", "app.dpkg-old", "app~", "more.yaml~", "old"]
    for name in others:
        save(f"cron.d/{name}/inside" if name == "old" else f"cron.d/{name}", "not a job")

    [folder] = read("cron.d")

    assert folder.source == str(tmp_path.resolve() / "cron.d")
    assert [job["name"] for job in folder.to_data()["jobs"]] == ["app-tidy", "more", "web-tidy"]
    assert [warning.file for warning in folder.warnings] == [f"cron.d/{name}" for name in others]
    fields = ["jobs.0.user", "jobs.1.script", "jobs.2", "pools.db"]
    located = [folder.locate(Problem(verbatim("No."), field)) for field in fields]
    assert [f"{each.file}:{each.line}" for each in located] == [
        "cron.d/app:2",
        "cron.d/more.yaml:3",
        "cron.d/web:1",
        "cron.d/more.yaml:4",
    ]


def test_the_format_given_for_a_folder_leaves_its_job_files_alone(save):
    save("all/app", "@daily ada /opt/tidy\n")
    save("all/more.yaml", job_file("more"))
    [folder] = read("all", format=Format.SYSTEM_CRONTAB)
    assert [job.user for job in folder.job_set.jobs] == ["ada", None]


def test_an_empty_folder_is_still_a_source(tmp_path):
    [folder] = read(".")
    assert (folder.source, folder.to_data()) == (str(tmp_path.resolve()), {"jobs": []})


def names(*paths, **options):
    return [job.name for file in read(*paths, **options) for job in file.job_set.jobs]


@pytest.mark.parametrize(
    ("name", "text"),
    [("b.yaml", job_file("b")), ("deep/b.json", '{"jobs": [{}]}'), ("b", "@daily /opt/b")],
)
def test_pruning_is_refused_while_a_subfolder_holds_job_files(save, name, text):
    save("all/a.yaml", job_file("a"))
    save(f"all/team/{name}", text)
    assert names("all") == ["a"]
    with pytest.raises(InvalidInputError) as raised:
        read("all", for_pruning=True)
    [problem] = raised.value.problems
    assert (problem.file, problem.message.code) == ("all/team", "prune_would_miss_subfolder")


def test_subfolders_are_read_on_request_without_their_other_files(save, tmp_path):
    save("all/a.yaml", job_file("a"))
    save("all/.git/old.yaml", job_file("old"))
    save("all/bin/backup", "#!/bin/sh\ncrontab - <<END\n@daily /opt/x\nEND\n")
    save("all/bin/settings.yaml", "size: 3\n")
    (tmp_path / "all/bin/loop").symlink_to("..")
    assert names("all", for_pruning=True) == ["a"]
    save("all/team/b.yaml", job_file("b"))
    assert names("all", "all/team", for_pruning=True) == ["a", "b"]
    [folder] = read("all", for_pruning=True, recursive=True)
    assert [job.name for job in folder.job_set.jobs] == ["a", "b"]
    assert [warning.file for warning in folder.warnings] == ["all/.git", "all/bin"]


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("anacrontab", "A=1\n1 5 daily nice /opt/a -x\n@monthly 9 m /opt/b\n", "anacrontab"),
        ("anacrontab", "@monthly 15 report /opt/report\n", "anacrontab"),
        ("a.yaml", "apiVersion: v1\nkind: Secret\n---\nkind: CronJob\n", "kubernetes"),
        ("a.json", '{"apiVersion": "batch/v1", "kind": "CronJob"}', "kubernetes"),
        ("a.ics", "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n", "icalendar"),
        ("a.yaml", "[Unit]\n[Timer]\nOnCalendar=daily\n", "systemd_timer"),
        ("a.service", "# Ours\n[Service]\nExecStart=/opt/a\n", "systemd_unit"),
        ("a.yml", "on: push\njobs:\n  test:\n    runs-on: linux\n", "workflow"),
        ("a.plist", '<?xml version="1.0"?>\n<plist>\n</plist>\n', "xml"),
        ("backup", "#!/bin/sh\ncd /srv\ntar cf a.tar a\n", "script"),
        ("a.yaml", "0 3 * * * /opt/a\n", "crontab"),
        ("notes", "Dear Ada,\nplease run it.\n", "unknown"),
    ],
)
def test_another_kind_of_file_gets_one_message_that_names_it(save, name, text, code):
    assert errors(save(name, text)) == [(name, None, f"file_is_{code}")]


@pytest.mark.parametrize("text", [f"```yaml\n{job_file('a')}```", '// Ours\n{"jobs": []}'])
def test_text_before_a_job_file_is_named(save, text):
    assert errors(save("pasted", text)) == [("pasted", None, "text_before_jobs")]


def test_a_job_file_that_holds_another_kind_keeps_its_own_errors(save):
    script = "    stdin: |\n      apiVersion: v1\n      kind: Pod\n      @daily /a\n    tasks: x\n"
    assert errors(save("a.yaml", job_file("a") + script)) == [("a.yaml", 8, "not_an_integer")]


def test_lists_the_errors_of_every_file(save, tmp_path):
    save("folder/bad", "\n61 * * * * /a\n")
    (tmp_path / "folder/broken").symlink_to("nowhere")
    assert errors(
        save("a.yaml", job_file("é") + "pools: {db: 1}"),
        save("b.yaml", job_file("e\u0301")),
        save("c.yaml", "jobs: []\npools: {db: 2}"),
        "missing.yaml",
        "folder",
    ) == [
        ("b.yaml", 2, "already_defined"),
        ("c.yaml", 2, "already_defined"),
        ("missing.yaml", None, "file_not_found"),
        ("folder/bad", 2, "cron_out_of_range"),
        ("folder/broken", None, "file_not_found"),
    ]


def test_a_repeated_name_says_where_the_first_is(save):
    with pytest.raises(InvalidInputError) as raised:
        read(save("a.yaml", "\n" + job_file("x")), save("b.yaml", job_file("x")))
    assert str(raised.value) == "b.yaml:2: jobs.0.name: “x” is already defined in a.yaml, line 3."


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("cp1252", 2)])
def test_another_encoding_is_refused_rather_than_misread(save, encoding, line):
    text = job_file("größe" if encoding == "cp1252" else "a")
    assert errors(save("a.yaml", text.encode(encoding))) == [("a.yaml", line, "file_not_utf8")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_line_of_a_wrong_byte_is_found_with_any_line_end(save, line_end):
    text = job_file("größe").replace("\n", line_end)
    assert errors(save("a.yaml", text.encode("cp1252"))) == [("a.yaml", 2, "file_not_utf8")]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert errors("huge.yaml") == [("huge.yaml", None, "too_many_bytes")]
