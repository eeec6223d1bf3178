"""The least browser that WebKitWebDriver can drive. MiniBrowser keeps an automated session's storage in memory only."""

import sys

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("WebKit2", "4.1")
from gi.repository import Gtk, WebKit2

profile = sys.argv[1]
storage = WebKit2.WebsiteDataManager(base_data_directory=f"{profile}/data", base_cache_directory=f"{profile}/cache")
context = WebKit2.WebContext(website_data_manager=storage)


def open_window(_session):
    view = WebKit2.WebView(web_context=context, is_controlled_by_automation=True)
    window = Gtk.Window(default_width=1280, default_height=720)
    view.connect("close", lambda _view: window.destroy())
    window.add(view)
    window.show_all()
    view.load_uri("about:blank")
    return view


def on_automation(_context, session):
    info = WebKit2.ApplicationInfo()
    info.set_name("tabfold")
    info.set_version(WebKit2.get_major_version(), WebKit2.get_minor_version(), WebKit2.get_micro_version())
    session.set_application_info(info)
    session.connect("create-web-view", open_window)
    session.connect("will-close", lambda _session: Gtk.main_quit())


context.set_automation_allowed(True)
context.connect("automation-started", on_automation)
Gtk.main()
