import time

KIB = 1024
MIB = 1024 * KIB


def functions(site):
    return [frame.get("function") for frame in site["frames"]]


def site_of(sites, function):
    (site,) = [site for site in sites if function in functions(site)]
    return site


def alarms(report, kind):
    return [alarm for alarm in report["alarms"] if alarm["kind"] == kind]


def summary(text):
    """The lines of the one summary."""
    assert text.count("memwatch: summary of") == 1, text
    return text[text.index("memwatch: summary of") :].splitlines()


def flowing(text):
    """Without the line breaks that wrapping added."""
    return " ".join(text.split())


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
