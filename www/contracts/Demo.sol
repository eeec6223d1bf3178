// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

function roll(uint256 salt) view returns (uint256) {
    return uint256(keccak256(abi.encode(blockhash(block.number - 1), block.timestamp, salt)));
}

contract Token {
    event Transfer(address indexed from, address indexed to, uint256 value);

    string public symbol;
    mapping(address => uint256) public balanceOf;

    constructor(string memory ticker) {
        symbol = ticker;
        balanceOf[msg.sender] = 1_000_000 ether;
        emit Transfer(address(0), msg.sender, 1_000_000 ether);
    }

    function transfer(address to, uint256 value) external returns (bool) {
        move(msg.sender, to, value);
        return true;
    }

    /// Makes up traffic among 300 holders. A holder with nothing is paid by the caller instead.
    function churn(uint256 transfers) external {
        for (uint256 i; i < transfers; i++) {
            uint256 dice = roll(i);
            address from = holder(dice);
            if (balanceOf[from] < 1 ether) move(msg.sender, from, balanceOf[msg.sender] / 400);
            else move(from, holder(dice >> 64), balanceOf[from] / (2 + ((dice >> 128) % 8)));
        }
    }

    function holder(uint256 dice) private pure returns (address) {
        return address(bytes20(keccak256(abi.encode(dice % 300))));
    }

    function move(address from, address to, uint256 value) private {
        balanceOf[from] -= value;
        balanceOf[to] += value;
        emit Transfer(from, to, value);
    }
}

contract Pool {
    event Swap(address indexed trader, uint256 amountIn);

    function swap(address trader, uint256 amountIn) external {
        emit Swap(trader, amountIn);
    }
}

contract PoolFactory {
    event PoolCreated(address indexed token0, address indexed token1, address pool);

    Pool[] public pools;

    function create(address token0, address token1) external {
        Pool pool = new Pool();
        pools.push(pool);
        emit PoolCreated(token0, token1, address(pool));
    }

    function trade(uint256 swaps) external {
        for (uint256 i; i < swaps; i++) {
            uint256 dice = roll(i);
            pools[dice % pools.length].swap(msg.sender, (dice >> 64) % 500 ether);
        }
    }
}

contract Collection {
    event Transfer(address indexed from, address indexed to, uint256 indexed tokenId);

    uint256 public minted;
    mapping(uint256 => address) public ownerOf;

    function mint(address to) external {
        ownerOf[++minted] = to;
        emit Transfer(address(0), to, minted);
    }

    function transferFrom(address from, address to, uint256 tokenId) external {
        require(msg.sender == from && ownerOf[tokenId] == from, "not the owner");
        ownerOf[tokenId] = to;
        emit Transfer(from, to, tokenId);
    }
}
