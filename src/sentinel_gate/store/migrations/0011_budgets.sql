-- What calls have added to budgets. Rows are written only under their account's advisory lock.
CREATE TABLE budget_charges (
    -- A keyed fingerprint of the budget's name and of the user, agent and target that it is kept for.
    account bytea NOT NULL,
    -- Rises with each row of an account.
    at timestamptz NOT NULL,
    call text NOT NULL,
    amount numeric NOT NULL CHECK (amount >= 0),
    -- The account's running total with this row, so that the sum over a window takes two look-ups.
    total numeric NOT NULL,
    -- The call never reached its tool, or the tool refused it, so it does not count.
    released boolean NOT NULL DEFAULT false,
    keep_until timestamptz NOT NULL,
    PRIMARY KEY (account, at)
);
CREATE INDEX budget_charges_released ON budget_charges (account, at) WHERE released;
CREATE INDEX budget_charges_call ON budget_charges (call);
CREATE INDEX budget_charges_keep_until ON budget_charges (keep_until);

-- Whether the approver was told that a budget objects. If not, the approval does not cover a call that is over budget.
ALTER TABLE approvals ADD COLUMN over_budget boolean NOT NULL DEFAULT false;
