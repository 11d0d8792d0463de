"""File inputs for the desk's forms.

Unfold's script writes the name of a chosen file into the nearest text input, and fails if there is none. Its own
widget brings one, so every file input on the desk must use that widget.
"""

from django import forms
from unfold.widgets import UnfoldAdminFileFieldWidget


class UploadField(forms.FileField):
    widget = UnfoldAdminFileFieldWidget


class SeveralFilesInput(UnfoldAdminFileFieldWidget):
    allow_multiple_selected = True
