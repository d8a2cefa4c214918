"""The bundled incident and the simulated fleet."""
