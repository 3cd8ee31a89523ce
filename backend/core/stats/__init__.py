"""The statistics of the claim checks. `study.py` joins the parts."""
