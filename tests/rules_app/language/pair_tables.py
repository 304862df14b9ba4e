def pairs(table):
    """A pair on each line: two rules with a bar between them, or one rule with {two/values}."""
    found = []
    for line in map(str.strip, table.strip().splitlines()):
        if " | " in line:
            found.append(tuple(line.replace("\\n", "\n").split(" | ")))
        else:
            before, rest = line.split("{")
            values, after = rest.split("}")
            found.append(tuple(before + value + after for value in values.split(" / ")))
    return found
