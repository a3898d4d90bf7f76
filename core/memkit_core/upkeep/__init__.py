"""Work on whole logs and stores: erasing, copying and maintenance."""
