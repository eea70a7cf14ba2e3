import pytest

from sessionary.privacy.anonymizer import Anonymizer


@pytest.mark.parametrize(
    "folder", [r"\\nas\Users", r"\\nas\c$\users", r"D:\Backup\Users", "C:/Users"]
)
def test_a_windows_home_is_known_wherever_it_lies(folder):
    assert Anonymizer().redact(rf"cd {folder}\Zoë\shop") == rf"cd {folder}\user1\shop"


@pytest.mark.parametrize("text", ["GET /home/dashboard", "/api/Users/profile"])
def test_routes_are_nobody(text):
    assert Anonymizer().redact(text) == text


@pytest.mark.parametrize("setting", ["user.name={}", "git config user.name '{}'"])
def test_gits_setting_names_a_person(setting):
    assert Anonymizer().redact(setting.format("Ada O'Neil")) == setting.format("user1")
