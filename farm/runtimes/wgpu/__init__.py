"""The only importer of wgpu: adapter identity and running a program."""
