from itertools import combinations

from hypothesis import given

from jobs.web.console.step_graph import BOX_HEIGHT, step_graph
from tests.rules.test_advance import workflows


@given(workflows())
def test_boxes_do_not_touch_and_each_stands_right_of_its_needs(workflow):
    steps, _ = workflow
    graph = step_graph(steps)
    boxes = {box.name: box for box in graph.boxes}
    for step in steps:
        box = boxes[step.name]
        assert all(boxes[need].x + boxes[need].width < box.x for need in step.needs)
        assert box.x + box.width <= graph.width
        assert 0 <= box.y <= graph.height - BOX_HEIGHT
    for one, other in combinations(graph.boxes, 2):
        assert one.x != other.x or abs(one.y - other.y) > BOX_HEIGHT
