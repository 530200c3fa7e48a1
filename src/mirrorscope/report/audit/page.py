"""An audit as one self-contained HTML page of bounded size."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mirrorscope.checks.anatomy.check import AnatomyResult
from mirrorscope.checks.common.audit import LabelAudit
from mirrorscope.checks.content import Explanation
from mirrorscope.checks.processing import LEAST_SIDE
from mirrorscope.policy.questions import open_questions
from mirrorscope.policy.rules import spelled
from mirrorscope.report.audit import advice, sentences, turns
from mirrorscope.report.audit.policy import class_cards, opening_pairs, question_pairs
from mirrorscope.report.audit.snippets import Paths, snippet
from mirrorscope.report.audit.volumes.page import volume_values
from mirrorscope.report.common.galleries import Gallery
from mirrorscope.report.common.pages import render
from mirrorscope.report.common.pictures import data_uri, painted_maps, thumbnail
from mirrorscope.stats.permutation import MIN_GROUPS, NULL_DRAWS
from mirrorscope.storage.formats import FORMATS
from mirrorscope.symmetry.settings import SymmetrySettings
from mirrorscope.workflows.audit.run import Findings


def audit_page(found: Findings, paths: Paths) -> str:
    """Each check's template gets that check's `result`, and the values and functions below."""
    audit, summary, policy = found.audit, found.summary, found.policy
    values: dict[str, Any] = {}
    if anatomy := audit.result(AnatomyResult):
        values = volume_values(anatomy, summary)
    elif isinstance(audit, LabelAudit):
        values = {
            "say": sentences,
            "snippet": policy and snippet(policy, paths.from_report()),
            "pairs": policy and opening_pairs(audit, policy),
            "questions": open_questions(policy) if policy else [],
            "question_pairs": partial(question_pairs, audit, policy) if policy else None,
            "samples": {image.sample.name: image.sample for image in audit.seen.images},
        }
    return render(
        "audit/frame/page.html",
        **values,
        format=FORMATS["audit"],
        results=audit.results,
        summary=summary,
        policy=policy,
        skipped=[row for row in found.rows if row.error],
        words=sentences.WORDS[summary.settings.scanned()],
        advice=advice,
        turns=turns,
        spelled=spelled,
        class_cards=partial(class_cards, engine=audit.engine),
        thumbnail=thumbnail,
        data_uri=data_uri,
        painted=_painted,
        Gallery=Gallery,
        symmetry_settings=SymmetrySettings(),
        least_side=LEAST_SIDE,
        min_groups=MIN_GROUPS,
        null_draws=NULL_DRAWS,
    )


def _painted(examples: Sequence[Explanation]) -> list[tuple[Explanation, str]]:
    """Each example, with its map drawn over it."""
    painted = painted_maps([e.pixels for e in examples], [e.contributions for e in examples])
    return list(zip(examples, map(data_uri, painted), strict=True))
