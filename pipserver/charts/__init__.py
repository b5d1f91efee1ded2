"""Charts as plain SVG, in one style.

`axes` chooses ticks, `canvas` draws marks and text, `layouts` places the axes, and `drawing` writes a chart out.
`standing`, `waterfall` and `over_time` are charts of plain data. Features keep their other charts beside their figures.
"""
