"""What importing wilt and IDC ratings share: finding the trait, reading rows, and revising."""
