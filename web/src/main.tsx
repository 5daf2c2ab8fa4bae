import { render } from 'preact';

render(<h1>Rota</h1>, document.body);
