DAILY = [
    "Today",
    "Issues",
    "Stories",
    "Same story?",
    "Articles",
    "Sources",
    "Save a page",
    "Why was it left out?",
    "History",
]


def test_the_daily_screens_come_first_and_every_group_fits_a_laptops_screen(desk_page, live_server):
    desk_page.set_viewport_size({"width": 1366, "height": 768})
    desk_page.goto(f"{live_server.url}/admin/")
    sidebar = desk_page.locator("#nav-sidebar-apps")
    sidebar.get_by_role("link", name="Categories").wait_for(state="hidden")
    assert sidebar.locator("a:visible span:last-child").all_inner_texts() == DAILY
    last, room = sidebar.locator("h2").last.bounding_box(), sidebar.bounding_box()
    assert last["y"] + last["height"] <= room["y"] + room["height"] <= 768
    sidebar.get_by_role("heading", name="Settings").click()
    sidebar.get_by_role("link", name="Categories").click()
    assert sidebar.locator("a.active:visible").inner_text().endswith("Categories")
