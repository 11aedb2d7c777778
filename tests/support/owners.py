from pacegate_bot.owners.tree import OwnersTree
from pacegate_bot.settings.review import OwnersConfig


def tree(files, **config):
    contents = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    return OwnersTree(contents, OwnersConfig(**config))
