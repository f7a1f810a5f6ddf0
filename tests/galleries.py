"""Galleries of toy people, in this process and through the command."""

import toys
import yawbench as yb

SETTINGS = ["-p", "deep", *(f"--set={kind}=toy" for kind in toys.TABLE)]


def toy_gallery(path, table=None, **settings):
    return yb.Gallery(path, toys.TABLE | (table or {}), **{"plugins": [toys]} | settings)


def reopened(path, *plugins, **settings):
    return yb.Gallery(path, plugins=plugins or [toys], **settings)


def enrol(gallery, folder, people):
    for person in people:
        gallery.add(f"p{person}", folder / f"p{person}_0.png")
    return gallery


def command(*arguments):
    return toys.command(*arguments, "--plugin", toys.__file__)
