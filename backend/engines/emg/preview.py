"""A user's table of samples, as the recording will be read from it."""

from backend.core.contract.settings import Upload
from backend.core.data.reading.cells import as_text
from backend.core.data.reading.previews import Preview, head, written
from backend.engines.emg import table as samples
from backend.engines.emg.labels import gestures
from backend.engines.emg.recording import REST
from backend.engines.emg.spec import EmgRecordingSettings

LINES = 1000  # a recording may have a million


def fill(upload: Upload, settings: EmgRecordingSettings, preview: Preview) -> None:
    """Show each sample's gesture, repetition, EMG and pose. A MATLAB file has no preview."""
    if not samples.is_sample_table(upload):
        return
    table = preview.start(samples.sample_table(upload, settings, LINES))
    preview.notes[0] = f"Only the file's start is read here. {preview.notes[0]}"
    preview.offer_one(
        table, "gesture_column", "Gesture", lambda: samples.gesture_column(table, settings)
    )
    preview.offer_one(
        table, "repetition_column", "Repetition", lambda: samples.repetition_column(table, settings)
    )
    columns = samples.SampleColumns.of(table, settings)
    labels = {"Gesture": columns.gesture, "Repetition": columns.repetition}
    labels = {role: name for role, name in labels.items() if name}
    values = samples.matrix(table, [*columns.emg, *columns.pose])
    gesture, _ = gestures(table.columns[columns.gesture], "The gesture", settings.rest, [])

    def texts(i: int) -> list[str]:
        label, *repetition = (as_text(table.columns[name][i]) for name in labels.values())
        label += " (rest, left out)" if gesture[i] == REST else ""
        return [label, *repetition, *map(written, values[i])]

    heads = [head(role, [name]) for role, name in labels.items()]
    heads += [head("EMG", [name]) for name in columns.emg]
    heads += [head("Pose", [name]) for name in columns.pose]
    notes = [*preview.notes[:1], *table.notes[1:], *columns.notes(table)]
    preview.show(table, heads, texts, notes)
    preview.question = "" if settings.rate else samples.NO_RATE
