"""The serial bridge: a UART, a link that delivers each request once, and its interpreter."""
