"""What the EMG tab says, and where its pose's handles stand."""

import backend
from components.tabs.emg import accuracies, explore, hand


def test_an_untypical_gesture_is_said_to_be_one():
    said = explore.say(backend.run("emg.explore", gesture=3, shift=1.0))
    assert "of this gesture’s windows right, but only " in said


def test_a_missing_accuracy_is_a_dash():
    assert "<td>–</td>" in accuracies.table("Accuracy", [("LDA", "", [None])], ["Among all"])


def test_a_handle_stands_between_the_steps_if_the_pose_does():
    editor = hand.pose_editor(backend.run("emg.explore", pose='{"index": 0.25, "ring": -0.5}'))
    assert 'name="index" min="-1" max="1" step="any" value="0.25"' in editor
    assert 'name="ring" min="-1" max="1" step="0.1" value="-0.5"' in editor


def test_a_new_pose_is_set_against_the_same_model_without_it():
    posed = backend.run("emg.explore", gesture=13, pose='{"middle": 1.0, "ring": 1.0}')
    without = backend.run("emg.explore", gesture=1).metrics["accuracy"]
    assert f"Without it, this model gets {without:.0%}" in posed.notes[0]


def test_a_hand_colours_the_digit_that_its_caption_names():
    for gesture, digit in ((1, 0), (4, 1), (8, 3), (9, 4), (12, 4)):
        true_hand = hand.retrieved_and_true(backend.run("emg.explore", gesture=gesture))
        assert f'lit="{digit}"' in true_hand.partition("The true hand")[2]
