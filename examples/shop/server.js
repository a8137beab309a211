import { createServer } from 'node:http';
import { total } from './cart.js';

const server = createServer((request, response) => response.end(`Your cart: ${total([12, 30])}\n`));
server.listen(0, '127.0.0.1', () => console.log(`Shop open at http://127.0.0.1:${server.address().port}/`));
