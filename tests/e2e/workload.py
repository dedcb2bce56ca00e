"""The signal and the pods that most tests start from."""


def signal(name="total", **settings):
    """The sum of `queue`, with a `max_age` that a test can outwait."""
    return {"name": name, "input": "queue", "aggregation": "sum", "max_age": "4s", **settings}


def equal_pods(fleet, count=3):
    """Each has a `queue` of 10."""
    return fleet.add_all({f"pod-{index}": {"queue": 10} for index in range(count)})


def is_refused(reading):
    return reading.status == 503 and reading.json["errorType"] == "unavailable"
