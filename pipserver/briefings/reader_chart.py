"""A modelled reader's belief and thresholds, datum by datum."""

from pipserver.briefings.orders import Order, Orders, Step
from pipserver.charts.axes import number_axis, odds_axis
from pipserver.charts.canvas import Box, Canvas, Pen, Shape, Spot, Tone
from pipserver.charts.drawing import Chart
from pipserver.charts.layouts import Key, legend, plot
from pipserver.notation.display import odds
from pipserver.notation.excerpts import shorten

_BELIEF, _BAND, _DATUM = Pen(Tone.INK), Pen(Tone.NAIVE, 0, fill=0.22), Pen(Tone.NAIVE, 1, fill=0.6)
_UNREAD = 0.35  # the opacity of what comes after the stop


def reader_chart(orders: Orders, order: Order) -> Chart:
    """Each datum is a bar that starts from the belief before it. The reader stops when one leaves its band."""
    steps = order.steps
    stop = Pen(Tone.ADJUSTED if order.stops_for == orders.leader else Tone.AGAINST)
    reach = [step.before + offset for step in steps for offset in (step.lower, step.upper, step.ln_lr)] or [0.0]
    first, last = (steps[0].position, steps[-1].position) if steps else (1, 1)
    positions = number_axis("Position in the order", first - 0.5, last + 0.5, whole=True)
    pair = odds_axis(f"Odds of {shorten(orders.leader, 30)} to {shorten(orders.rival, 30)}", reach)
    keys = [Key("Belief", _BELIEF), Key("Reads on", _BAND, Shape.SQUARE), Key("Datum", _DATUM, Shape.SQUARE)]

    def draw(canvas: Canvas) -> None:
        legend(canvas, [*keys, Key("Stops", stop, Shape.SQUARE)] if order.stops_for else keys)
        x, y = plot(canvas, positions, pair, 220)
        for step in steps:
            opacity = 1 if step.position <= order.read else _UNREAD
            stops = order.stops_for is not None and step.position == order.read
            left, right = x(step.position - 0.5), x(step.position + 0.5)
            band = Box(left, y(step.before + step.upper), right, y(step.before + step.lower))
            bar = Box(x(step.position - 0.18), y(step.before), x(step.position + 0.18), y(step.before + step.ln_lr))
            canvas.box(band, _BAND._replace(opacity=opacity))
            canvas.box(bar, stop if stops else _DATUM._replace(opacity=opacity))
            heading = f"{step.position}. {step.datum}"
            canvas.spots.append(Spot(Box(left, y.end, right, y.start), heading, _figures(step, order)))
        beliefs = [(x(step.position), y(step.after)) for step in steps]
        canvas.line(beliefs, _BELIEF)
        if len(beliefs) == 1:
            canvas.symbol(*beliefs[0], Shape.CIRCLE, _BELIEF)

    return Chart("The reader's belief, datum by datum", draw, widest=560)


def _figures(step: Step, order: Order) -> list[str]:
    figures = [
        f"The datum: {odds(step.ln_lr)}",
        f"Reads on from {odds(step.lower)} to {odds(step.upper)}",
        f"Belief after it: {odds(step.after)}",
    ]
    if step.position > order.read:
        figures.append("The reader has already stopped")
    elif step.position == order.read and order.stops_for:
        figures.append(f"Stops for {order.stops_for}")
    return figures
