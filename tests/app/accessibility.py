from axe_playwright_python.sync_playwright import Axe


def serious_findings(page):
    """What axe-core calls serious or critical, as pairs of a rule and an element."""
    return [
        (violation["id"], node["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
