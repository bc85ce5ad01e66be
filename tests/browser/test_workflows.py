"""A workflow from the form to its approval."""

from playwright.sync_api import expect

from tests.support.browsing import press, sign_in
from tests.support.marks import on_sqlite

pytestmark = on_sqlite

STEPS = """\
- {name: orders, script: 'echo file=o.csv >> $JOB_REPORT'}
- {name: <b>stock, script: sleep 0.3; echo counted}
- {name: load, needs: [orders, <b>stock], script: 'echo "loading $ORDERS_FILE"; test -e MENDED'}
- {name: publish, needs: [load], approval: true, description: Is it right,
   script: echo published}
"""


def test_a_workflow_is_written_mended_rerun_and_approved(serve, tab, tmp_path):
    service = serve()
    sign_in(tab, service, "root", "/jobs/new")
    tab.get_by_label("Name", exact=True).first.fill("etl")
    tab.get_by_text("Make it a workflow").click()
    tab.locator("[name=steps]").fill("- {name: a, needs: [b]}\n- {name: b, needs: [a]}")
    expect(tab.locator("#graph")).to_contain_text("in a circle")
    tab.locator("[name=steps]").fill("- {name: a, script: x}\n- {name: b, script: x, needs: [c]}")
    press(tab, "Save")
    expect(tab.locator("#graph .problem")).to_contain_text("no step")
    expect(tab.locator(".problem:visible")).to_have_text("Step 2 needs There is no step “c”.")
    tab.locator("[name=steps]").fill(STEPS.replace("MENDED", f"{tmp_path}/mended"))
    expect(tab.locator("#graph text:not(.about)")).to_have_text(
        ["orders", "<b>stock", "load", "publish"]
    )
    expect(tab.locator(".problem")).to_have_count(0)
    press(tab, "Save")
    press(tab, "Run now")
    tab.locator(".graph a.failed").click()
    expect(tab.locator("#output")).to_have_text("loading o.csv")

    (tmp_path / "mended").touch()
    press(tab, "Rerun from the failure")
    expect(tab.locator(".steps")).to_contain_text("Kept from run 1.")
    expect(tab.locator(".graph a.awaiting_approval")).to_be_visible()
    expect(tab.locator(".approval")).to_contain_text("Is it right")
    tab.get_by_role("button", name="Approve").dblclick()
    expect(tab.locator(".steps")).to_contain_text("Approved by root.")
    expect(tab.locator("#run .badge")).to_have_text("Succeeded")
    assert service.output(2, step="publish") == "published\n"
    assert service.output(2, step="<b>stock") == "counted\n"
