from coderefine.progress import Event
from coderefine.report.live import show_progress


def test_a_log_gets_a_line_for_each_stage_and_not_for_each_count(capsys):
    with show_progress() as progress:
        for step in (*(f"comparing: {count} agree" for count in range(50)), "timing"):
            progress(Event(step=step))
    assert capsys.readouterr().err == "  comparing: 0 agree\n  timing\n"
