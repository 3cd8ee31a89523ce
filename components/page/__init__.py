"""The Gradio page: each tab's layout, its controls and the events between them."""
