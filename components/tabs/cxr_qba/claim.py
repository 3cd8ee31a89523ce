"""`cxr-qba.claim`: the figure that goes with the claim's effect."""

from components.draw.view import Plot
from components.tabs.cxr_qba.agreement import agreement_by_finding

EVIDENCE = (Plot(agreement_by_finding),)
