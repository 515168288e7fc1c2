# A small project as it was before the agent's work. after.sh is that work.
mkdir -p src/billing scripts docs
cat > src/billing/invoice.ts <<'END'
import { rateFor } from "./tax";
import type { Customer, Invoice, Item } from "./types";

const DAYS_TO_PAY = 30;

/** Adds up the items, and the tax of the customer's region. */
export function createInvoice(customer: Customer, items: Item[]): Invoice {
  const subtotal = items.reduce((sum, item) => sum + item.price, 0);
  if (items.length === 0) throw new Error("No items");

  const tax = subtotal * rateFor(customer.country);
  return { customer, items, total: subtotal + tax, due: dueDate() };
}

function dueDate(): Date {
  const date = new Date();
  date.setDate(date.getDate() + DAYS_TO_PAY);
  return date;
}

export function isPaid(invoice: Invoice): boolean {
  return invoice.payments.some((payment) => payment.settled);
}

export function describe(invoice: Invoice): string {
  const { customer, total } = invoice;
  const name = customer.company ?? customer.name;
  return `${name} owes ${total}`;
}
END
printf '# Billing\n\nInvoices are due after 30 days.\n' > docs/billing.md
echo 'echo "Deploying"' > scripts/deploy.sh
printf 'def total(items):\n    return sum(items)\n' > scripts/legacy.py
