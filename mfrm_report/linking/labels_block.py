"""Anchors as the Labels= block of a Facets specification."""

import re
from typing import Any

import pandas as pd


def labels_block(measures: pd.DataFrame, person: str, numbering: dict[str, Any], rising: set[str]) -> str:
    """Positive= and Labels=. In the facets that are `rising`, a higher measure means higher scores."""
    listed = dict(iter(measures.groupby("Facet")))
    rising = rising | ({person} - listed.keys())
    positive = sorted(numbering[name][0] for name in rising) or [0]
    lines = [
        "; Data= must use these facet and element numbers. Thresholds are not part of this block.",
        f"Positive = {','.join(map(str, positive))}",
        f"Noncenter = {numbering[person][0]}",
        "Labels =",
    ]
    for name, (number, known) in sorted(numbering.items(), key=lambda item: item[1][0]):
        if name in listed:
            rows = listed[name]
            elements = zip(
                _element_numbers(rows["Level"], known), rows["Level"], rows["Measure"], strict=True
            )
            lines.append(f"{number},{_quoted(name)},A")
            lines += [
                f"{element}={_quoted(label)}" + ("" if pd.isna(measure) else f",{measure:.6f}")
                for element, label, measure in sorted(elements)
            ]
            lines.append("; list any new elements here, without a measure")
        else:
            lines += [f"{number},{_quoted(name)}", "; list this sitting's elements here, as in 1-200"]
        lines.append("*")
    return "\n".join(lines) + "\n"


def _element_numbers(labels: pd.Series, known: dict[str, int]) -> list[int]:
    """The numbers of the user's own specification, or labels that are numbers, or else a count from 1."""
    if all(label in known for label in labels):
        return [known[label] for label in labels]
    if labels.str.fullmatch(r"0*[1-9][0-9]{0,8}").all() and labels.astype(int).is_unique:
        return labels.astype(int).tolist()
    return list(range(1, len(labels) + 1))


def _quoted(label: str) -> str:
    label = " ".join(label.split())
    return '"' + label.replace('"', '""') + '"' if re.search('[,;="]', label) else label
