become(programOf('next', 'next'));
