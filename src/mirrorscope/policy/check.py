"""Compare a saved policy with what the data show now."""

from mirrorscope.policy.rules import FlipPolicy, Rule


def contradictions(saved: FlipPolicy, found: FlipPolicy) -> tuple[str, ...]:
    """Where following `saved` would do harm. Forbidding more than necessary is no contradiction."""
    faults = ((name, _fault(saved.classes.get(name), rule)) for name, rule in found.classes.items())
    return tuple(f"{name}: {fault}" for name, fault in faults if fault)


def _fault(saved: Rule | None, found: Rule) -> str | None:
    if saved is None:
        return "the policy does not know this class."
    if saved.action in ("never", "unsure"):
        return None
    if found.action != "unsure" and _told(saved) != _told(found):
        return f"the policy says {_told(saved)}, but the data say {_told(found)}. {found.reason}"
    if found.flip_idx is not None and saved.flip_idx != found.flip_idx:
        return f"the policy's flip_idx is not the data's, {list(found.flip_idx)}."
    return None


def _told(rule: Rule) -> str:
    return f"swap with {rule.swap_with}" if rule.action == "swap" else rule.action
