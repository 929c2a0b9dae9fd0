"""What the scripts here share: holding figures against targets."""


def all_met(targets: dict[str, bool]) -> bool:
    print()
    for target, met in targets.items():
        print("met:   " if met else "MISSED:", target)
    return all(targets.values())
