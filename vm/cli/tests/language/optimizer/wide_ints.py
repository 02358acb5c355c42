# The box of an int that is being replaced can take the result, unless something else has it.
def walk(state, count, kept):
    for turn in range(count):
        before = state
        state = (state * 6364136223846793005 + 1) & (2**64 - 1)
        state ^= state >> 7
        if turn % 4_000 == 0:
            kept.append(state)
        state ^= (state << 9) & (2**64 - 1)
    return before, state


kept = []
print(walk(2**63 + 5, 30_000, kept), kept)
