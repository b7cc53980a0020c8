"""Both kinds of threshold as one test, for both backends."""

from validation.call import Call


def as_range(call: Call) -> tuple[int, int, int, int]:
    """The two ends of a range, the result inside it and the result outside."""
    if call.type == "binary":
        return 0, call.threshold, call.false_value, call.true_value
    return call.threshold, call.upper, call.true_value, call.false_value
