"""The two networks. Each takes padded token ids and gives a logit for context and one for user input."""

import copy
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from training.vocabulary import END, START

WIDTH, HEADS, POSITIONS = 384, 12, 384
_BASE_NAMES = {
    "query": "attention.self.query", "key": "attention.self.key", "value": "attention.self.value",
    "mix": "attention.output.dense", "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense", "down": "output.dense", "down_norm": "output.LayerNorm",
}  # fmt: skip


class FourBitTable(nn.Module):
    """Frozen embeddings at two values a byte. Training reads these same rounded values."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        centre = table.mean(0)
        spread = (table - centre).std(0)
        standard = (table - centre) / spread
        step = standard.std(1, keepdim=True) * 0.335  # the step of least squared error for 16 levels of a Gaussian
        levels = (standard / step + 7.5).round().clamp(0, 15).to(torch.uint8)
        self.register_buffer("packed", levels[:, : WIDTH // 2] * 16 + levels[:, WIDTH // 2 :])
        self.register_buffer("step", step)
        self.register_buffer("spread", spread)
        self.register_buffer("centre", centre)

    def forward(self, ids: Tensor) -> Tensor:
        packed = functional.embedding(ids, self.packed).float()
        high = torch.floor(packed / 16)
        levels = torch.cat([high, packed - high * 16], -1)
        return (levels - 7.5) * functional.embedding(ids, self.step) * self.spread + self.centre


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mix_norm, self.down_norm = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            project(x).reshape(x.shape[0], -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attention = (query @ key.transpose(2, 3) * (WIDTH // HEADS) ** -0.5 + bias).softmax(-1)
        x = self.mix_norm(x + self.mix((attention @ value).transpose(1, 2).reshape(x.shape[0], -1, WIDTH)))
        return self.down_norm(x + self.down(functional.gelu(self.up(x))))


class SecondPass(nn.Module):
    """The lower layers of a multilingual MiniLM."""

    def __init__(self, words: Tensor, layers: int, frozen: int) -> None:
        super().__init__()
        self.words = FourBitTable(words)
        self.register_buffer("positions", torch.zeros(POSITIONS, WIDTH))
        self.norm = nn.LayerNorm(WIDTH, 1e-12)
        self.layers = nn.ModuleList(Layer() for _ in range(layers))
        # The lowest layers hold what the languages share, and most of the training data is English.
        for module in (self.norm, *self.layers[:frozen]):
            module.requires_grad_(False)
        self.focus = nn.Linear(WIDTH, 1)
        self.head = nn.Linear(WIDTH, 2)

    @classmethod
    def from_base(cls, base: Path, base_ids: list[int], layers: int, frozen: int) -> "SecondPass":
        weights = load_file(base / "model.safetensors")
        network = cls(weights["embeddings.word_embeddings.weight"][base_ids], layers, frozen)
        positions = weights["embeddings.position_embeddings.weight"][:POSITIONS]
        network.positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
        network.norm.load_state_dict({part: weights[f"embeddings.LayerNorm.{part}"] for part in ("weight", "bias")})
        for index, layer in enumerate(network.layers):
            layer.load_state_dict(
                {
                    f"{ours}.{part}": weights[f"encoder.layer.{index}.{theirs}.{part}"]
                    for ours, theirs in _BASE_NAMES.items()
                    for part in ("weight", "bias")
                }
            )
        return network

    def encode(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        # The base model expects its start and end marks; callers pass bare ids, padded on the right.
        edge = torch.zeros_like(ids[:, :1])
        ids = torch.cat([edge + START, ids, edge], 1)
        filled = (ids != 0).long()
        ids = ids + END * (torch.cat([edge + 1, filled[:, :-1]], 1) - filled)
        bias = ((ids == 0).float() * -1e4).unsqueeze(1)
        places = (torch.ones_like(ids).cumsum(1) - 1).clamp(max=POSITIONS - 1)
        x = self.norm(self.words(ids) + functional.embedding(places, self.positions))
        for layer in self.layers:
            x = layer(x, bias.unsqueeze(1))
        return x, bias

    def forward(self, ids: Tensor) -> Tensor:
        x, bias = self.encode(ids)
        # Attention pooling lets a few words decide a window.
        weights = (self.focus(x).transpose(1, 2) + bias).softmax(-1)
        return self.head((weights.transpose(1, 2) * x).sum(1))


@torch.no_grad()
def piece_features(base: Path, base_ids: list[int]) -> Tensor:
    """For each piece, its input embedding and what the whole base model makes of it alone.

    The second half is nearly the same for a word and its translations, which carries the first pass across languages.
    """
    whole = SecondPass.from_base(base, base_ids, layers=12, frozen=12)
    ids = torch.arange(len(base_ids))
    meanings = torch.cat([whole.encode(batch[:, None])[0].mean(1) for batch in ids.split(512)])
    halves = [functional.normalize(half - half.mean(0)) for half in (whole.words(ids), meanings)]
    return torch.cat(halves, 1) * WIDTH**0.5


class ByteTable(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        step = table.abs().amax(1, keepdim=True).clamp(min=1e-6) / 127
        self.register_buffer("levels", (table / step).round().to(torch.int8))
        self.register_buffer("step", step)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.levels).float() * functional.embedding(ids, self.step)


class FirstPass(nn.Module):
    """Two convolutions over fixed word features: some hundred times cheaper than the second pass."""

    def __init__(self, features: Tensor, width: int = 64, filters: int = 128) -> None:
        super().__init__()
        projection = nn.Linear(features.shape[1], width)
        self.words: nn.Module = nn.Sequential(nn.Embedding.from_pretrained(features), projection)
        self._pieces = len(features)
        self.near = nn.Conv1d(width, filters, 3, padding=1)
        self.far = nn.Conv1d(filters, filters, 3, padding=2, dilation=2)
        self.head = nn.Sequential(nn.Linear(2 * filters, filters), nn.ReLU(), nn.Linear(filters, 2))

    def forward(self, ids: Tensor) -> Tensor:
        mask = (ids != 0).float().unsqueeze(1)
        if self.training:
            # Projecting each distinct piece once, and dropping whole words and channels, is much the cheaper way.
            distinct, places = ids.unique(return_inverse=True)
            x = functional.embedding(places, self.words(distinct)).transpose(1, 2)
            x = functional.dropout1d(x * (mask * (torch.rand_like(mask) > 0.1)), 0.08)
        else:
            x = self.words(ids).transpose(1, 2) * mask
        near = self.near(x).relu() * mask
        far = (near + self.far(near)).relu() * mask
        return self.head(torch.cat([far.amax(2), far.sum(2) / (mask.sum(2) + 1)], 1))

    @torch.no_grad()
    def baked(self) -> "FirstPass":
        """A copy in which the features and their projection are the small, fixed table that they amount to."""
        baked = copy.deepcopy(self)
        baked.words = ByteTable(self.words(torch.arange(self._pieces)))
        return baked
