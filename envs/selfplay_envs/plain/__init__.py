"""From a user's `Rules` to a `Model`. `loading.model_of` is the way in."""
