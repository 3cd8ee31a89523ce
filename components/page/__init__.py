"""What the browser is sent: each tab's HTML and description, and what each view shows next."""
