"""A service that leaks until it is killed. It imports next to nothing, so that its image is small."""
import time

kept = []


def remember(user):
    kept.append(f"{user:01000}")  # at remember


for request in range(1 << 30):
    remember(request)
    if request % 500 == 0:
        time.sleep(0.05)
