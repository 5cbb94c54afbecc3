"""The programs that run scripts inside the sandbox. They import nothing of Stead's."""
