from sentinel_gate.kernel.credentials import credentials_in
from tests.support.credentials import password


def test_a_type_in_source_code_is_not_remembered_as_a_credential():
    assert credentials_in("interface Login { password: string; token: Optional[str], secret: string[] }") == []
    assert credentials_in(f"password: {(secret := password())}") == [secret]
