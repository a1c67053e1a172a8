"""Files of ratings, read by the same rules as a topic.

`sources` opens a file, `scan` turns it into a table of valid events, and the other modules each make one thing of that.
"""

from stream_app.inputs.files.events import Events, read_events, settings_for_events
from stream_app.inputs.files.histograms import Histograms, read_histograms
from stream_app.inputs.files.predictions import Predictions, read_predictions
from stream_app.inputs.files.trials import Trials, read_trials

__all__ = [
    "Events",
    "Histograms",
    "Predictions",
    "Trials",
    "read_events",
    "read_histograms",
    "read_predictions",
    "read_trials",
    "settings_for_events",
]
