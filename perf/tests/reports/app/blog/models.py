def churn(count):
    """The loop is far enough from the first line for a link to tell them apart."""
    total = 0
    limit = count
    for number in range(limit):
        total = (total * 31 + number * number + (total >> 3) + (number ^ total)) % 1_000_003
    return total


def deep(levels, count):
    """It only passes the work on, but for the outermost call, which does some itself."""
    if levels == 3:
        for number in range(count):
            count += number % 3 - 1
    return deep(levels - 1, count) if levels else churn(count)
