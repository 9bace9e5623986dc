"""The README's chart."""

from pathlib import Path

LEFT, SPAN, LINE = 210, 340, 22


def write_chart(path: Path, gains: dict[str, float]) -> None:
    unit = SPAN / max(gains.values())
    bottom = 36 + LINE * len(gains)
    shapes = [f'<text x="{LEFT}" y="20">Steps a second, with NumPyro as 1</text>']
    for number, (name, gain) in enumerate(gains.items()):
        y = 32 + LINE * number
        label = name.removeprefix("poisson_softmax ")
        shapes += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{gain * unit:.0f}" height="16" fill="#3b78b0"/>',
            f'<text x="{LEFT + gain * unit + 6:.0f}" y="{y + 13}">{gain:.1f}</text>',
        ]
    shapes.append(f'<path d="M{LEFT + unit:.0f} 28V{bottom - 6}" stroke="#222"/>')
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{bottom}" '
        'font-family="sans-serif" font-size="13" fill="#222">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
