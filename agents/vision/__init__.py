"""What the models share for seeing: a frozen backbone, a feature cache and the choice of device."""
