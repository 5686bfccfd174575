"""From a user's `Rules` to a `Model`. `loading.load_model` is the way in."""
